id: doa_ntk_bearing_log
label: Bearing Log
category: '[DoA NTK]/3 Logs, maps and recordings'
flags: [python]

parameters:
-   id: path
    label: File
    dtype: file_save
    default: bearings.csv
-   id: station
    label: Station File
    dtype: file_open
    default: ''
    hide: ${ 'none' if station else 'part' }

inputs:
-   id: bearings
    domain: message

asserts:
- ${ path.lower().endswith(('.csv', '.jsonl')) }

templates:
# generated templates
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Placed(self, doa_ntk.blocks.BearingLog, {
            'path': ${path}, 'station': ${station}})
    callbacks:
    - |-
        self.${id}.follow({
            'path': ${path}, 'station': ${station}})
# end

documentation: |-
    Adds a row to a file for each bearing, naming the calibration. What the file holds already is kept.

    Input:
      bearings: from one estimator or several.

    File: its name ends in .csv or .jsonl.
    Station File: optional; empty is the Coherent Source's. If it or the calibration has a heading, trusted rows also get a true bearing.

file_format: 1
