"""The whole cost: a distributor's real network, and a million sites with sources."""

from free_placement import sites
from harness import WORK, facloc, say

TOTALS = (542_872_173, 487_662_197, 475_549_182, 473_197_127, 478_008_328, 485_831_116)  # Today, then k = 3 to 7.
MONEY = {
    "transport-rate": 0.0005,
    "inbound-rate": 0.0002,
    "plant-cost": 3e6,
    "overhead": 1.9e6,
    "closing-cost": 1.5e6,
    "inventory-cost": 2e6,
    "years": 10,
    "discount-rate": "8%",
}


def whole_cost(data):
    """Against a separate integer model's totals, and against the time of `distance`."""
    folder, sources = data / "us_orders", WORK / "sources.csv"
    sources.write_text("lat,lon,share\n33.74,-118.26,60%\n39.76,-84.19,40%\n")
    study = [folder / "customers.csv", "-k", "3-7", "--existing", folder / "today.csv", "--served-by", "today"]
    study += ["--units", "mi", "--circuity", 1.18, "--sources", sources]
    study += [word for name, value in MONEY.items() for word in (f"--{name}", value)]
    run = facloc(*study, "--candidates", folder / "towns.csv", repeats=5)
    error = max(abs(option["total_cost"] - total) for option, total in zip(run.json["options"], TOTALS, strict=True))
    say(
        "on towns",
        f"off by {error:.2f} at most",
        f"gap {max(o['gap'] for o in run.options):.1e}",
        f"{run.seconds:.2f} s",
    )
    run = facloc(*study, "--prove")
    say("anywhere, --prove", f"gap {max(option['gap'] for option in run.options):.4%}", f"{run.seconds:.1f} s")
    priced = ["--transport-rate", 1, "--plant-cost", 3e8, "--inbound-rate", 0.4, "--sources", sources]
    for globe, text in ((True, sources.read_text()), (False, "x,y,share\n100,200,60%\n800,700,40%\n")):
        sources.write_text(text)
        million = [sites(1_000_000, globe=globe), "-k", "2-10"]
        plain, ours = (facloc(*million, *flags, repeats=3).seconds for flags in (["--objective", "distance"], priced))
        say(f"1M on the {'globe' if globe else 'plane'}", f"{ours:.2f} s, {ours / plain:.2f} times distance")
