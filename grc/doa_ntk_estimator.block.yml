id: doa_ntk_estimator
label: DoA Estimator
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
-   id: method
    label: Method
    dtype: enum
    default: ntk-ml
    options: [ntk-ml, ntk-prf, ntk, ls-svm, root-music, esprit, music, capon, bartlett]
-   id: response
    label: Response
    dtype: enum
    default: learned
    options: [learned, ideal]
    hide: ${ 'none' if method in ('music', 'capon', 'bartlett') else 'all' }
-   id: forward_backward
    label: Forward-Backward
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'none' if method in ('root-music', 'esprit') or (method in ('music', 'capon', 'bartlett') and response == 'ideal') else 'all' }
-   id: smoothing
    label: Subarray Size (0 = off)
    dtype: int
    default: '0'
    hide: ${ 'none' if method in ('root-music', 'esprit') or (method in ('music', 'capon', 'bartlett') and response == 'ideal') else 'all' }
-   id: class_deg
    label: Class Width (0 = step)
    dtype: real
    default: '0'
    hide: ${ 'none' if method == 'ls-svm' else 'all' }
-   id: sources
    label: Sources (0 = count)
    dtype: int
    default: '0'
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
-   id: array
    label: Array if Uncalibrated
    dtype: string
    default: ''
    hide: ${ 'part' if calibration else 'none' }
-   id: frequency_hz
    label: Frequency (Hz)
    dtype: real
    default: '0'
    hide: ${ 'part' if calibration else 'none' }

inputs:
-   label: cov
    domain: stream
    dtype: complex
    vlen: ${ channels * channels }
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
- ${ 2 <= channels <= 32 }
- ${ 0 <= sources < channels }
- ${ 1 <= max_sources <= 31 }
- ${ max_sigma_deg > 0 }
- ${ snapshots >= 1 }
- ${ smoothing == 0 or 2 <= smoothing <= channels }
- ${ class_deg >= 0 }
- ${ bool(calibration) or (bool(array) and frequency_hz > 0) }

templates:
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Estimator(
            calibration=${calibration}, method='${method}', sources=${sources}, max_sources=${max_sources},
            channels=${channels}, array=${array}, frequency_hz=${frequency_hz}, snapshots=${snapshots},
            max_sigma_deg=${max_sigma_deg}, track=${track},
        % if method in ('music', 'capon', 'bartlett') and response == 'ideal':
            options={'response': 'ideal', 'forward_backward': ${forward_backward}, 'smoothing': ${smoothing}},
        % elif method in ('root-music', 'esprit'):
            options={'forward_backward': ${forward_backward}, 'smoothing': ${smoothing}},
        % elif method == 'ls-svm':
            options={'class_deg': ${class_deg} or None},
        % endif
        )

documentation: |-
    Learns the array's response from a calibration, then finds the bearings in each frame.

    Inputs:
      cov: from Covariance.
      command: from the DoA Display's Realign and Check buttons.

    Outputs:
      angles: degrees, ascending, Stream Width a frame. NaN where a source is absent or not trusted.
      bearings: timestamped batches, with each bearing's sigma, clutter level and status.
      view: spectrum, roots and levels, for the DoA Display.
      radio: to the Coherent Source's command, to keep stale samples out of a realignment.

    Calibration: from the calibration flowgraph. If empty, Array and Frequency give an ideal array, whose bearings are marked uncalibrated.
    Method: ntk-ml is the most accurate. ntk-prf, root-music and esprit need a line of evenly spaced elements.
    Response: the one learned from the calibration, or the ideal array's through the channels' gains.
    Forward-Backward, Subarray Size: averaging and spatial smoothing, for coherent sources on an ideal response.
    Class Width: of ls-svm, in degrees. By default each swept angle is a class.
    Sources: how many bearings to find, or 0 to count them in each frame.
    Track Sources: give each source a stable identity in the messages.

file_format: 1
