from scripts.stress.checks import main

main()
