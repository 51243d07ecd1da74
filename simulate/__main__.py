from simulate.cli.commands import main

main()
