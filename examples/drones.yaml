# Drones carry blood to 45 invented clinics and can fly 8 km out. How few bases reach them all?
name: Drone bases
sites: clinics.csv
units: km
k: auto
objective: distance
max_distance: 8
