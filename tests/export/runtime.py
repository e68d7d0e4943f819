"""An exported model, used as its reader would: through onnxruntime alone."""

import numpy as np
import onnx
import onnxruntime


def run_onnx(path, columns):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    kinds = {"tensor(float)": np.float32, "tensor(string)": object}
    inputs = {
        each.name: np.array(columns[each.name], kinds[each.type]).reshape(-1, 1)
        for each in session.get_inputs()
    }
    return session.run(None, inputs)


def assert_agrees(run, path, data, columns=None):
    """`columns` are the graph's inputs, where they are not those of `data`."""
    predicted, *scores = run_onnx(path, data if columns is None else columns)
    if run.classes:
        np.testing.assert_allclose(scores[0], run.scores(data), atol=1e-4)
        assert predicted.tolist() == run.predict(data).astype(str).tolist()
    else:
        if scores:  # the chance of surviving
            np.testing.assert_allclose(scores[0], run.scores(data)[:, 0], atol=1e-4)
        np.testing.assert_allclose(
            predicted, run.predict(data), rtol=0, atol=1e-4 * max(np.ptp(predicted) / 10, 1)
        )
