name: warpgauge
description: Check the registers, spills, occupancy and launches of CUDA kernels, with no GPU
branding:
  icon: cpu
  color: green

inputs:
  paths:
    description: Files and folders, separated by spaces or lines. Put a name with a space in quotes.
    default: .
  arch:
    description: Architectures or cards, such as sm_90 "RTX 4090". By default, those of the project.
  baseline:
    description: Fail if a kernel is worse than this file records.
  against:
    description: Fail if a kernel is worse than in this commit, which must have been fetched.
  shard:
    description: I/N checks the Ith of N parts of the files.
  args:
    description: More arguments of warpgauge check, quoted as in a shell. Nothing in them is expanded.
  working-directory:
    description: The folder in which to run.
    default: .

runs:
  using: composite
  steps:
    # Inputs go through the environment, so that no shell reads them.
    - run: python3 -I "$GITHUB_ACTION_PATH/clients/github_action.py"
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARCH: ${{ inputs.arch }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_ARGS: ${{ inputs.args }}
