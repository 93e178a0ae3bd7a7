id: doa_ntk_display
label: DoA Display
category: '[DoA NTK]/1 Start here'
flags: [python, need_qt_gui]

parameters:
-   id: history_s
    label: History (s)
    dtype: real
    default: '30'
    hide: part
-   id: station
    label: Station File
    dtype: file_open
    default: ''
    hide: ${ 'none' if station else 'part' }
-   id: baseline_name
    label: Baseline Name
    dtype: string
    default: baseline
    hide: part
-   id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: part

inputs:
-   id: bearings
    domain: message
-   id: view
    domain: message
    optional: true
-   id: status
    domain: message
    optional: true
-   id: band
    domain: message
    optional: true
-   id: baseline
    domain: message
    optional: true

outputs:
-   id: command
    domain: message
    optional: true

asserts:
- ${ 1 <= history_s <= 86400 }

templates:
# generated templates
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Placed(self, doa_ntk.blocks.Display, {
            'history_s': ${history_s}, 'station': ${station}, 'baseline_name': ${baseline_name}})
        self._${id}_win = self.${id}.qwidget()
        ${gui_hint() % ('self._%s_win' % id)}
    callbacks:
    - |-
        self.${id}.follow({
            'history_s': ${history_s}, 'station': ${station}, 'baseline_name': ${baseline_name}})
# end

documentation: |-
    A dial with a needle and a readout for each source, bearing against time, the spectra and the converters' levels, with controls for the radio.

    Inputs:
      bearings: from a DoA Estimator or an NTK Regression Sink, or from one for each channel. No other wire is needed: the display finds the rest of their chains.
      baseline: optional bearings of a second estimator, to compare with.
      view, status, band: optional, for a chain in another flowgraph.

    Output:
      command: optional. What the Realign and Check buttons, and clicks on the band, send.

    Station File: with a heading, it gives true bearings on a north-up dial. Empty is the Coherent Source's.

file_format: 1
