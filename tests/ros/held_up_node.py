"""held_up_node.py NODE FOLDER: each method below stands still while FOLDER has a file of its name.

It leaves NAME.reached there when it does.
"""

import signal
import sys
import time
from pathlib import Path

from fewshot_ros import main

signal.pthread_sigmask(signal.SIG_BLOCK, main.STOP_SIGNALS)  # before the imports start threads

from fewshot_core import Segmenter  # noqa: E402
from fewshot_core.gestures.lessons import GestureLesson  # noqa: E402
from fewshot_core.library.prototype_cache import PrototypeCache  # noqa: E402
from fewshot_core.scenes.pipeline import ScenePipeline  # noqa: E402


def hold_up(kind, name):
    method = getattr(kind, name)

    def held_up(*arguments, **options):
        while Path(sys.argv[2], name).exists():
            Path(sys.argv[2], f"{name}.reached").touch()
            time.sleep(0.05)
        return method(*arguments, **options)

    setattr(kind, name, held_up)


hold_up(ScenePipeline, "process")
hold_up(PrototypeCache, "_catch_up")
hold_up(Segmenter, "add_example")
hold_up(GestureLesson, "finish")
getattr(main, sys.argv[1])()
