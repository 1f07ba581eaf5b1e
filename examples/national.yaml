# We keep our two depots. How many more, if none may handle over 30% and 80% must be within 350 miles?
name: National network
sites: us-cities.csv
units: mi
k: 5-8
existing:
  - {id: Memphis, lat: 35.15, lon: -90.05}
  - {id: Reno, lat: 39.53, lon: -119.81}
capacity: 30%
service_distance: 350
service_share: 80%
plant_cost: 25e6
overhead: 2e6
transport_rate: 0.002
years: 10
discount_rate: 8%
currency: $
