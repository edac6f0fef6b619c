"""The machine's cores and memory."""

import ctypes
import gc
import os
import sys
from pathlib import Path
from typing import Any


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def return_memory() -> None:
    """Hand freed memory back to the system. glibc would keep it, and many workers share one machine."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def inference_session(model: Path) -> Any:
    """An ONNX Runtime session that keeps to one thread, and holds no more memory than a run needs."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime would otherwise report to Microsoft.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    if "PYTEST_XDIST_WORKER" in os.environ:  # Packed weights are a third quicker, but each worker would have its own.
        options.add_session_config_entry("session.disable_prepacking", "1")
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
