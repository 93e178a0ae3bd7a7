id: doa_ntk_display
label: DoA Display
category: '[DoA NTK]'
flags: [python, need_qt_gui]

parameters:
-   id: history_s
    label: History (s)
    dtype: real
    default: '30'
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
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Display(history_s=${history_s}, baseline_name=${baseline_name})
        self._${id}_win = self.${id}.qwidget()
        ${gui_hint() % ('self._%s_win' % id)}

documentation: |-
    A dial with a needle and a readout for each source, bearing against time, the spatial spectrum, the roots and the channel levels.

    Inputs:
      bearings, view: from a DoA Estimator or an NTK Regression Sink.
      status: optional, from the Coherent Source or Align: the radio's state and drops, and the simulator's truth.
      band: optional, from Channel Select: a spectrum to click on.
      baseline: optional bearings of a second estimator, to compare with.

    Output:
      command: to the estimator, from the Realign and Check buttons; and to Channel Select.

file_format: 1
