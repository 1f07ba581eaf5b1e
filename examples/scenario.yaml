# Where should 3 or 4 plants go, and what does the fourth buy?
sites: warehouses.csv
k: [3, 4]                 # or 2-10, or auto
plant_cost: 1

# The other keys; docs/settings.md explains each.
# name: Warehouse study
# objective: distance     # kmeans, distance, worst or coverage
# units: km               # km or mi, for lat/lon
# circuity: 1.2           # road distance over straight distance
#
# id: id                  # column names, where the header does not make them plain
# x: x
# y: y
# lat: latitude
# lon: longitude
# demand: none
# sheet: Sites            # or, for any input, book.xlsx#Sites
# encoding: cp1252
# decimal: comma
# skip_invalid: true
#
# existing: [{id: Old, x: 2, y: 2}]
# candidates: sites       # or a file, or a list
# distances: roads.csv
# matrix_site: customer
# matrix_facility: depot
# matrix_distance: minutes
# matrix_rows: facilities # turns a square matrix
# capacity: 40%           # or an amount
# split: true
# max_distance: 3
# service_distance: 2
# service_share: 80%
#
# overhead: 50_000
# transport_rate: 100
# trips_per_year: 365
# years: 10
# discount_rate: 8%
# budget: 3e6
# loan_rate: 10%
# currency: EUR
#
# seed: 0
# effort: normal          # quick, normal or thorough
# prove: true
