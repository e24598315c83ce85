name: FEDRak
description: Runs pytest and, if tests fail, posts their cause to the job summary and annotates the lines.

inputs:
  arguments:
    description: Arguments for pytest, quoted as in a POSIX shell. Variables and wildcards are not expanded.
    default: ""
  working-directory:
    description: The folder in which pytest runs.
    default: .
  python:
    description: The interpreter of the project's test environment. FEDRak is installed there if it is missing.
    default: python
  reruns:
    description: Whether to verify causes by rerunning the failing tests, in confinement.
    default: "true"
  post:
    description: Whether to write the summary and the annotations. Shards leave that to the job that merges them.
    default: "true"
  runs:
    description: A folder of runs that shards saved. They are ranked as one, and no tests run.
    default: ""

outputs:
  run:
    description: The path of the saved run, if pytest saved one.
    value: ${{ steps.fedrak.outputs.run }}
  html:
    description: The path of the HTML report, if one was written.
    value: ${{ steps.fedrak.outputs.html }}
  sarif:
    description: The path of the SARIF report, if one was written.
    value: ${{ steps.fedrak.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: fedrak
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs travel as variables, so that none can be read as a command.
      env:
        FEDRAK_ACTION_PYTHON: ${{ inputs.python }}
        FEDRAK_ACTION_ARGUMENTS: ${{ inputs.arguments }}
        FEDRAK_ACTION_RERUNS: ${{ inputs.reruns }}
        FEDRAK_ACTION_POST: ${{ inputs.post }}
        FEDRAK_ACTION_RUNS: ${{ inputs.runs }}
      run: exec "$FEDRAK_ACTION_PYTHON" "$GITHUB_ACTION_PATH/action/main.py"
