# Two depots today, and one place to build. docs/costs.md works the figures out by hand.
name: The whole cost
sites: shops.csv
units: km
k: 1-3
existing:
  - {id: Old Mill, x: 0, y: 0}
  - {id: Quay, x: 150, y: 90, closing_cost: -2000}
candidates:
  - {id: Junction, x: 120, y: 0, handling_cost: 0.5}
served_by: today
by: region
sources:
  - {id: Port, x: 0, y: 0, share: 75%}
  - {id: Works, x: 120, y: 0, share: 25%}
transport_rate: 0.1
min_charge: 30
inbound_rate: 0.02
handling_cost: 1
plant_cost: 20_000
overhead: 3000
inventory_cost: 4000
trips_per_year: 12
years: 10
discount_rate: 8%
currency: EUR
