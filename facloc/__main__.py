from facloc.cli import run

run()
