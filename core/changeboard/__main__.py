from changeboard.cli.main import main

main()
