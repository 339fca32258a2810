.PHONY: test-gpu bench-gpu

.venv/.gpu: .venv/.dev
	$(BIN)/pip install --quiet --editable '.[gpu]'
	touch $@

# One at a time, since a test that computes would make the others stand back. Here a skip is a failure.
test-gpu: .venv/.gpu
	WARPGAUGE_REQUIRE_GPU=1 $(BIN)/pytest tests/gpu

bench-gpu: .venv/.gpu
	$(BIN)/python benchmarks/gpu_verify.py
	$(BIN)/python benchmarks/gpu_blocks.py
