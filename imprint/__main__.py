from imprint.cli.main import main

main()
