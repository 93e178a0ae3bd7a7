id: doa_ntk_estimator
label: DoA Estimator
category: '[DoA NTK]/1 Start here'
flags: [python]

parameters:
-   id: calibration
    label: Calibration
    dtype: file_open
    default: lab.npz
-   id: channels
    label: Channels (0 = auto)
    dtype: int
    default: '0'
    hide: ${ 'none' if channels else 'part' }
-   id: method
    label: Method
    dtype: string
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
    dtype: string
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
    hide: ${ 'none' if sources else 'part' }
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
-   id: array
    label: Array if Uncalibrated
    dtype: string
    default: ''
    hide: ${ 'none' if array and not calibration else 'part' }
-   id: matched_cables
    label: Matched Cables
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'all' if calibration else 'none' }
-   id: array_model
    label: Array Model
    dtype: string
    default: full-wave
    options: [full-wave, ideal]
    hide: ${ 'none' if matched_cables and not calibration else 'all' }
-   id: frequency_hz
    label: Frequency (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if frequency_hz else 'part' }

inputs:
-   label: cov
    domain: stream
    dtype: ${ 'complex' if channels else '' }
    vlen: ${ channels * channels or 1 }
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
- ${ 0 <= sources < (channels or 32) }
- ${ 1 <= max_sources <= 31 }
- ${ snapshots >= 1 }
- ${ smoothing == 0 or 2 <= smoothing <= (channels or 32) }
# generated assertions
- ${ method in ('ntk-ml', 'ntk-prf', 'ntk', 'ls-svm', 'root-music', 'esprit', 'music', 'capon', 'bartlett') }
- ${ 0 <= max_sigma_deg <= 1e+09 }
- ${ 0 <= smoothing <= 32 }
- ${ 1 <= depth <= 20 }
- ${ class_deg == 0 or 0.001 <= class_deg <= 1e+09 }
# end
- ${ frequency_hz >= 0 }

templates:
# generated templates
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Placed(self, doa_ntk.blocks.Estimator, {
            'calibration': ${calibration}, 'channels': ${channels}, 'method': ${method}, 'sources': ${sources},
            'track': ${track}, 'max_sources': ${max_sources}, 'snapshots': ${snapshots}, 'array': ${array},
            'matched_cables': ${matched_cables}, 'array_model': ${array_model}, 'frequency_hz': ${frequency_hz},
            'options': {'max_sigma_deg': ${max_sigma_deg}, 'response': ${response},
            'forward_backward': ${forward_backward}, 'smoothing': ${smoothing}, 'depth': ${depth},
            'class_deg': ${class_deg} or None}})
    callbacks:
    - |-
        self.${id}.follow({
            'calibration': ${calibration}, 'channels': ${channels}, 'method': ${method}, 'sources': ${sources},
            'track': ${track}, 'max_sources': ${max_sources}, 'snapshots': ${snapshots}, 'array': ${array},
            'matched_cables': ${matched_cables}, 'array_model': ${array_model}, 'frequency_hz': ${frequency_hz},
            'options': {'max_sigma_deg': ${max_sigma_deg}, 'response': ${response},
            'forward_backward': ${forward_backward}, 'smoothing': ${smoothing}, 'depth': ${depth},
            'class_deg': ${class_deg} or None}})
# end

documentation: |-
    Learns the array's response from a calibration, then finds the bearings in each frame.

    Inputs:
      cov: from Covariance.
      command: optional. "realign_deg" or "check_deg", as the DoA Display's buttons send with no wire.

    Outputs:
      angles: degrees, ascending, Stream Width a frame. NaN where a source is absent or not trusted.
      bearings: timestamped batches, with each bearing's sigma, clutter level and status. Wire it to the DoA Display, a log or a map.
      view, radio: optional, for a display or a source in another flowgraph.

    Calibration: from the calibration flowgraph. If empty, Array gives an ideal array, whose bearings are not trusted; if both are, it is the station file's, or else its matched array.
    Matched Cables: with no calibration, states that the cables are alike and wired as Array says. Bearings are then trusted, with a wide sigma, and labelled uncalibrated. A circle must end in :cw or :ccw.
    Array Model: full-wave for tuned whips or dipoles; ideal for elements that hardly couple.
    Channels: 0 is the calibration's count.
    Method: ntk-ml is the most accurate. ntk-prf, root-music and esprit need a line of evenly spaced elements.
    Sources: how many bearings to find, or 0 to count them in each frame.
    Track Sources: give each source a stable identity in the messages.
    Frequency: the centre of the band, for an ideal array, or for frames that are not tagged with it.

    The calibration, the method, its options and Sources follow their variables while running.

    Options of the methods:
      Widest Trusted Sigma (deg): the widest sigma that is trusted, in degrees.
      Response: the learned response, or the ideal array's through the channels' gains.
      Forward-Backward: average each frame with its reverse, for coherent sources.
      Subarray Size: elements in each smoothed subarray of a line; 0 is off.
      Depth: hidden layers of the network.
      Class Width (0 = step): degrees in a class; by default the sweep's step.

file_format: 1
