from sharedtask.cli import main

main()
