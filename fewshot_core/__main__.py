"""`python -m fewshot_core` is the `fewshot` command, in the form that torchrun takes."""

from fewshot_core.cli.main import main

main()
