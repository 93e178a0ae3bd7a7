id: doa_ntk_regression_sink
label: NTK Regression Sink
category: '[DoA NTK]/4 The paper''s chain'
flags: [python]

parameters:
-   id: calibration
    label: Calibration
    dtype: file_open
    default: ''
    hide: ${ 'none' if calibration else 'part' }
-   id: channels
    label: Channels (0 = auto)
    dtype: int
    default: '0'
    hide: ${ 'none' if channels else 'part' }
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
    default: 'True'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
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
    dtype: ${ 'complex' if channels else '' }
    vlen: ${ channels * (channels + 4) - 3 if channels else 1 }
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
- ${ channels == 0 or 2 <= channels <= 32 }
- ${ 1 <= depth <= 20 }
- ${ 1 <= max_sources <= 31 }
- ${ max_sigma_deg > 0 }
- ${ snapshots >= 1 }

templates:
# generated templates
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Placed(self, doa_ntk.blocks.NtkRegressionSink, {
            'calibration': ${calibration}, 'channels': ${channels}, 'depth': ${depth},
            'max_sigma_deg': ${max_sigma_deg}, 'track': ${track}, 'max_sources': ${max_sources},
            'snapshots': ${snapshots}})
    callbacks:
    - |-
        self.${id}.follow({
            'calibration': ${calibration}, 'channels': ${channels}, 'depth': ${depth},
            'max_sigma_deg': ${max_sigma_deg}, 'track': ${track}, 'max_sources': ${max_sources},
            'snapshots': ${snapshots}})
# end

documentation: |-
    The second half of NTK-PRF: maps each root to its angle by Neural Tangent Kernel regression, and judges the result against the covariance.

    Inputs:
      roots: from PRF Roots.
      command: optional, as the DoA Estimator's.

    Outputs: the same as the DoA Estimator's.

    Calibration: the same file as PRF Roots', which is what empty gives.
    Channels: 0 is the calibration's count.
    Hidden Layers: depth of the infinitely wide ReLU network. The paper uses 3.

file_format: 1
