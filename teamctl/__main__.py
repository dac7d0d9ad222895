from teamctl.main import run

run()
