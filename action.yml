name: Goalkeeper
description: Drive a coding agent towards a goal for a while, and go on in the next job from where this one stopped.
branding: {icon: target, color: green}

inputs:
  objective:
    description: A sentence, or the path of a plan or a goal file.
    required: true
  goal-id:
    description: The goal's name. A job with the same name goes on with it, and another name starts afresh.
    default: goal
  check:
    description: The command that must exit 0. Without it, the project's test command is found.
    default: ""
  pr:
    description: Whether the goal finishes as a pull request. Otherwise its work stays on a branch in the clone.
    default: "true"
  args:
    description: More flags for `goalkeeper run`. They are split at spaces and quotes, and nothing is expanded.
    default: ""
  minutes:
    description: After this long the turn is stopped and the goal is saved. Keep it below the job's time limit.
    default: "300"
  approve:
    description: The id of a gate to approve first.
    default: ""
  reject:
    description: The id of a gate to reject first.
    default: ""
  note:
    description: What to say with that answer.
    default: ""
  token:
    description: For pushing and for the pull request. The agent and the checks never get it.
    default: ${{ github.token }}
  install:
    description: With `false`, Goalkeeper and bubblewrap are taken to be on the runner already.
    default: "true"

outputs:
  state:
    description: The goal's state, such as `complete`, `waiting` or `needs_owner`.
    value: ${{ steps.run.outputs.state }}
  pull-request:
    description: The pull request's address, once there is one.
    value: ${{ steps.run.outputs.pull-request }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.install == 'true'
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false

    - name: Install Goalkeeper and its wall
      if: inputs.install == 'true'
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/goalkeeper-program"
        "$RUNNER_TEMP/goalkeeper-program/bin/pip" install -q -c "$GITHUB_ACTION_PATH/constraints.txt" \
          "${GITHUB_ACTION_PATH}[github,notify]"
        if [ "$RUNNER_OS" = Linux ]; then
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap socat
          sudo sysctl -e kernel.apparmor_restrict_unprivileged_userns=0
        fi

    - uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/goalkeeper
        key: goalkeeper/${{ inputs.goal-id }}/
        restore-keys: goalkeeper/${{ inputs.goal-id }}/

    - id: run
      name: Drive the goal
      shell: bash
      env:
        INPUT_OBJECTIVE: ${{ inputs.objective }}
        INPUT_GOAL_ID: ${{ inputs.goal-id }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_PR: ${{ inputs.pr }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_MINUTES: ${{ inputs.minutes }}
        INPUT_APPROVE: ${{ inputs.approve }}
        INPUT_REJECT: ${{ inputs.reject }}
        INPUT_NOTE: ${{ inputs.note }}
        GH_TOKEN: ${{ inputs.token }}
      run: exec python3 -I "$GITHUB_ACTION_PATH/scripts/action.py"

    # A cache cannot be overwritten, so each job makes a new one, and the next restores the newest.
    - if: always() && steps.run.outputs.saved-at
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/goalkeeper
        key: goalkeeper/${{ inputs.goal-id }}/${{ steps.run.outputs.saved-at }}
