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
# generated parameters
    options: [ntk-ml, ntk-prf, ntk, ls-svm, root-music, esprit, music, capon, bartlett]
-   id: max_sigma_deg
    label: Widest Trusted Sigma (deg)
    dtype: real
    default: '10.0'
    hide: part
-   id: response
    label: Response
    dtype: enum
    default: 'learned'
    options: [learned, ideal]
    hide: ${ 'none' if method in ('music', 'capon', 'bartlett') else 'all' }
-   id: forward_backward
    label: Forward-Backward
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'none' if method in ('root-music', 'esprit', 'music', 'capon', 'bartlett') and (method not in ('music', 'capon', 'bartlett') or response == 'ideal') else 'all' }
-   id: smoothing
    label: Subarray Size
    dtype: int
    default: '0'
    hide: ${ 'none' if method in ('root-music', 'esprit', 'music', 'capon', 'bartlett') and (method not in ('music', 'capon', 'bartlett') or response == 'ideal') else 'all' }
-   id: depth
    label: Depth
    dtype: int
    default: '3'
    hide: ${ 'none' if method in ('ntk-prf', 'ntk') else 'all' }
-   id: class_deg
    label: Class Width (0 = step)
    dtype: real
    default: '0'
    hide: ${ 'none' if method in ('ls-svm',) else 'all' }
# end
-   id: sources
    label: Sources (0 = count)
    dtype: int
    default: '0'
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
- ${ snapshots >= 1 }
- ${ smoothing == 0 or 2 <= smoothing <= channels }
# generated assertions
- ${ 0 <= max_sigma_deg <= 1e+09 }
- ${ 0 <= smoothing <= 32 }
- ${ 1 <= depth <= 20 }
- ${ class_deg == 0 or 0.001 <= class_deg <= 1e+09 }
# end
- ${ bool(calibration) or (bool(array) and frequency_hz > 0) }

templates:
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Estimator(
            calibration=${calibration}, method='${method}', sources=${sources}, max_sources=${max_sources},
            channels=${channels}, array=${array}, frequency_hz=${frequency_hz}, snapshots=${snapshots},
            track=${track}, options={
        ## generated arguments
        % if True:
                'max_sigma_deg': ${max_sigma_deg},
        % endif
        % if method in ('music', 'capon', 'bartlett'):
                'response': '${response}',
        % endif
        % if method in ('root-music', 'esprit', 'music', 'capon', 'bartlett') and (method not in ('music', 'capon', 'bartlett') or response == 'ideal'):
                'forward_backward': ${forward_backward},
        % endif
        % if method in ('root-music', 'esprit', 'music', 'capon', 'bartlett') and (method not in ('music', 'capon', 'bartlett') or response == 'ideal'):
                'smoothing': ${smoothing},
        % endif
        % if method in ('ntk-prf', 'ntk'):
                'depth': ${depth},
        % endif
        % if method in ('ls-svm',):
                'class_deg': ${class_deg} or None,
        % endif
        ## end
            })

documentation: |-
    Learns the array's response from a calibration, then finds the bearings in each frame.

    Inputs:
      cov: from Covariance.
      command: from the DoA Display's Realign and Check buttons. Only the channel that a command names captures.

    Outputs:
      angles: degrees, ascending, Stream Width a frame. NaN where a source is absent or not trusted.
      bearings: timestamped batches, with each bearing's sigma, clutter level and status.
      view: spectrum, roots and levels, for the DoA Display.
      radio: to the Coherent Source's command, to keep stale samples out of a realignment.

    Calibration: from the calibration flowgraph. If empty, Array and Frequency give an ideal array, whose bearings are marked uncalibrated.
    Method: ntk-ml is the most accurate. ntk-prf, root-music and esprit need a line of evenly spaced elements.
    Sources: how many bearings to find, or 0 to count them in each frame.
    Track Sources: give each source a stable identity in the messages.
    Frequency: the centre of the band, for an ideal array, or for frames that are not tagged with it.

    Options of the methods:
      Widest Trusted Sigma (deg): the widest sigma that is trusted, in degrees.
      Response: the learned response, or the ideal array's through the channels' gains.
      Forward-Backward: average each frame with its reverse, for coherent sources.
      Subarray Size: elements in each smoothed subarray of a line; 0 is off.
      Depth: hidden layers of the network.
      Class Width (0 = step): degrees in a class; by default the sweep's step.

file_format: 1
