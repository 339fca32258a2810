.PHONY: test-versions record-versions
OLD_NVCC := $(abspath .tools/cuda-12.9/bin/nvcc)
NEW_NVCC := $(abspath .tools/cuda-newest/nvidia/cu13/bin/nvcc)

PACKAGES_cuda-12.9 := cuda-nvcc-impl=12.9 cuda-cudart-dev=12.9

$(NEW_NVCC): | .venv/.dev
	$(BIN)/pip install --quiet --target .tools/cuda-newest 'cuda-toolkit[nvcc,cccl,crt,nvvm,cudart]<14'

test-versions: .tools/cuda-12.9/.installed $(NEW_NVCC)
	WARPGAUGE_TEST_NVCC="$(OLD_NVCC) $(NEW_NVCC)" $(BIN)/pytest tests/toolchain/test_toolkits.py \
		tests/occupancy/test_calculator.py

record-versions: .tools/cuda-12.9/.installed $(NEW_NVCC)
	tests/data/record_toolkit.sh $(OLD_NVCC)
	tests/data/record_toolkit.sh $(NEW_NVCC)
