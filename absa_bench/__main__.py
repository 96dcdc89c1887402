from absa_bench.cli import main

main()
