from warpgauge.cli.main import main

raise SystemExit(main())
