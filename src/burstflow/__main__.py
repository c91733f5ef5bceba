from burstflow.cli.main import main

main()
