- id: warpgauge
  name: warpgauge
  description: Check the kernels of the CUDA files that changed
  entry: warpgauge check --format concise
  language: python
  files: \.(cu|cuh)$
  # One run already uses every core.
  require_serial: true

- id: warpgauge-all
  name: warpgauge (all kernels)
  description: Check all kernels under the paths in `args`, since a header or a flag can change any of them
  entry: warpgauge check --format concise
  args: [.]
  language: python
  files: \.(cu|cuh|h|hh|hpp|hxx|inl|cl|py|cmake|mk)$|(^|/)(CMakeLists\.txt|Makefile|meson\.build)$|warpgauge
  pass_filenames: false
