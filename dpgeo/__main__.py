import sys

from dpgeo.cli import main

sys.exit(main())
