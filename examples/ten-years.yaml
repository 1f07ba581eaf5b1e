# We can build 3 plants or 4. Does the fourth pay for itself in ten years?
name: Ten-year cost
sites: warehouses.csv
k: [3, 4]
plant_cost: 1e6
overhead: 50_000
transport_rate: 100
trips_per_year: 365
years: 10
discount_rate: 8%
