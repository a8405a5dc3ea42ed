from socbench.cli import main

raise SystemExit(main())
