import sys

from pytest_voiceeval.cli import main

sys.exit(main())
