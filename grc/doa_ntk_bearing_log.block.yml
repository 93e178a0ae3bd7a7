id: doa_ntk_bearing_log
label: Bearing Log
category: '[DoA NTK]'
flags: [python]

parameters:
-   id: path
    label: File (.csv or .jsonl)
    dtype: file_save
    default: bearings.csv
-   id: station
    label: Station File
    dtype: file_open
    default: ''

inputs:
-   id: bearings
    domain: message

asserts:
- ${ path.lower().endswith(('.csv', '.jsonl')) }

templates:
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.BearingLog(
            path=${path}, station=${station})

documentation: |-
    Adds a row to a file for each bearing, naming the calibration. What the file holds already is kept.

    Input:
      bearings: from one estimator or several.

    Station File: optional. If it has a heading, trusted rows also get a true bearing.

file_format: 1
