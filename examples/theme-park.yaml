# A restroom serves 600 visitors an hour, so the food court alone needs several. How many, and where?
name: Theme park restrooms
sites: theme-park.csv
units: m
k: auto
objective: distance
capacity: 600
split: true
max_distance: 150
