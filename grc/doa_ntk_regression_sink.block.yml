id: doa_ntk_regression_sink
label: NTK Regression Sink
category: '[DoA NTK]'
flags: [python]

parameters:
-   id: calibration
    label: Calibration
    dtype: file_open
    default: lab.npz
-   id: channels
    label: Channels
    dtype: int
    default: '6'
-   id: depth
    label: Hidden Layers
    dtype: int
    default: '3'
-   id: max_sigma_deg
    label: Widest Trusted Sigma (deg)
    dtype: real
    default: '10.0'
    hide: part
-   id: track
    label: Track Sources
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: max_sources
    label: Stream Width
    dtype: int
    default: '3'
    hide: part
-   id: snapshots
    label: Snapshots if Untagged
    dtype: int
    default: '1000'
    hide: part

inputs:
-   label: roots
    domain: stream
    dtype: complex
    vlen: ${ channels * (channels + 4) - 3 }
-   id: command
    domain: message
    optional: true

outputs:
-   label: angles
    domain: stream
    dtype: float
    vlen: ${ max_sources }
    optional: true
-   id: bearings
    domain: message
    optional: true
-   id: view
    domain: message
    optional: true
-   id: radio
    domain: message
    optional: true

asserts:
- ${ len(calibration) > 0 }
- ${ 2 <= channels <= 32 }
- ${ 1 <= depth <= 20 }
- ${ 1 <= max_sources <= 31 }
- ${ max_sigma_deg > 0 }
- ${ snapshots >= 1 }

templates:
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.NtkRegressionSink(
            calibration=${calibration}, depth=${depth}, max_sources=${max_sources}, channels=${channels},
            snapshots=${snapshots}, max_sigma_deg=${max_sigma_deg}, track=${track})

documentation: |-
    The second half of NTK-PRF: maps each root to its angle by Neural Tangent Kernel regression, and judges the result against the covariance.

    Inputs:
      roots: from PRF Roots.
      command: from the DoA Display's Realign and Check buttons.

    Outputs: the same as the DoA Estimator's.

    Calibration: the same file as PRF Roots'.
    Hidden Layers: depth of the infinitely wide ReLU network. The paper uses 3.

file_format: 1
