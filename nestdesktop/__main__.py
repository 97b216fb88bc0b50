from nestdesktop.cli.main import main

raise SystemExit(main())
