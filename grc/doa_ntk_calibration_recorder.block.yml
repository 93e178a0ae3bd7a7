id: doa_ntk_calibration_recorder
label: Calibration Recorder
category: '[DoA NTK]/1 Start here'
flags: [python]

parameters:
-   id: path
    label: Calibration
    dtype: file_save
    default: lab.npz
-   id: array
    label: Array
    dtype: string
    default: ula:6:0.0257
-   id: channels
    label: Channels (0 = auto)
    dtype: int
    default: '0'
    hide: ${ 'none' if channels else 'part' }
-   id: angles
    label: Angles (deg)
    dtype: string
    default: ''
-   id: frequencies
    label: Frequencies
    dtype: string
    default: ''
    hide: ${ 'none' if frequencies else 'part' }
-   id: width_hz
    label: Channel Width (0 = auto)
    dtype: real
    default: '0'
    hide: ${ 'none' if width_hz else 'part' }
-   id: snapshots
    label: Snapshots (0 = auto)
    dtype: int
    default: '0'
    hide: part
-   id: overwrite
    label: Overwrite
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'none' if overwrite else 'part' }
-   id: resume
    label: Resume
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'none' if resume else 'part' }
-   id: turning
    label: Angles Turn
    dtype: string
    default: ''
    options: ['', counter-clockwise, clockwise]
    option_labels: [Not recorded, Counter-clockwise, Clockwise]
-   id: rotator
    label: Rotator
    dtype: string
    default: ''
    hide: ${ 'none' if rotator else 'part' }
-   id: transmitter
    label: Transmitter
    dtype: string
    default: ''
    hide: ${ 'none' if transmitter else 'part' }
-   id: verifies
    label: Verifies
    dtype: file_open
    default: ''
    hide: ${ 'none' if verifies else 'part' }
-   id: trigger
    label: Capture By
    dtype: enum
    default: window
    options: [window, message, automatic]
    option_labels: [Button, Message, Itself (simulator)]
-   id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: ${ 'part' if trigger == 'window' else 'all' }

inputs:
-   label: cov
    domain: stream
    dtype: ${ 'complex' if channels else '' }
    vlen: ${ channels * channels or 1 }
-   id: command
    domain: message
    optional: true
-   id: status
    domain: message
    optional: true

outputs:
-   id: radio
    domain: message
    optional: true

asserts:
- ${ len(path) > 0 }
- ${ channels == 0 or 2 <= channels <= 32 }
- ${ not (channels and array) or array.lower().replace(' ', '').startswith(('ula:%d:' % channels, 'uca:%d:' % channels)) or (array.lower().startswith('xy') and array.count(':') == channels) }
- ${ width_hz >= 0 }
- ${ snapshots == 0 or 16 <= snapshots <= 1e9 }

templates:
# generated templates
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Placed(self, doa_ntk.blocks.CalibrationRecorder, {
            'path': ${path}, 'array': ${array}, 'channels': ${channels}, 'angles': ${angles},
            'frequencies': ${frequencies}, 'width_hz': ${width_hz}, 'snapshots': ${snapshots},
            'overwrite': ${overwrite}, 'resume': ${resume}, 'turning': ${turning}, 'rotator': ${rotator},
            'transmitter': ${transmitter}, 'verifies': ${verifies}, 'automatic': ${trigger == 'automatic'},
            'windowed': ${trigger == 'window'}})
        % if trigger == 'window':
        self._${id}_win = self.${id}.qwidget()
        ${gui_hint() % ('self._%s_win' % id)}
        % endif
    callbacks:
    - |-
        self.${id}.follow({
            'path': ${path}, 'array': ${array}, 'channels': ${channels}, 'angles': ${angles},
            'frequencies': ${frequencies}, 'width_hz': ${width_hz}, 'snapshots': ${snapshots},
            'overwrite': ${overwrite}, 'resume': ${resume}, 'turning': ${turning}, 'rotator': ${rotator},
            'transmitter': ${transmitter}, 'verifies': ${verifies}, 'automatic': ${trigger == 'automatic'},
            'windowed': ${trigger == 'window'}})
# end

documentation: |-
    Guides a sweep: shows the next angle, takes a point when you press Capture, and writes the file after every point.

    Inputs:
      cov: from Covariance.
      command: optional. A "capture" key takes the next planned angle, or the angle that it gives.
      status: optional, for a radio in another flowgraph.

    Output:
      radio: optional, for the same. It keeps stale samples out of a point, and moves the simulator's transmitter.

    Array: ula:COUNT:SPACING_M, uca:COUNT:RADIUS_M[:cw] or xy:X,Y:X,Y:... in metres. Empty is the station file's.
    Channels: 0 is the array's count.
    Angles: FIRST:LAST:STEP or A,B,C. Empty gives every 10 degrees.
    Frequencies: take all of these at each angle, as 430MHz:438MHz:2MHz or 144.8MHz,145.5MHz, up to 100. It retunes the Coherent Source, and steps the Transmitter if there is one. Otherwise a noise source or a comb must cover them all. Empty takes the source's one frequency.
    Channel Width: in Hz, around each of the Frequencies.
    Snapshots: in a point. 0 is 20,000, or up to a tenth of a second of each of the Frequencies.
    Overwrite: replace an existing file at the first capture. Otherwise the window offers to resume it, or a new name.
    Resume: add to an existing file: the angles that it lacks, or a new frequency.
    Angles Turn: seen from above. Maps need it.
    Verifies: a calibration to score on these angles, from another range or site. The file written is that calibration, verified.
    Rotator: sweep unattended, as HOST[:PORT]?turns=array or ?turns=transmitter, with &zero=AZIMUTH.
    Transmitter: radiate a weak tone while running, as pluto://HOST?frequency=HZ, or pluto://HOST with Frequencies. Radiating needs authorisation.

file_format: 1
