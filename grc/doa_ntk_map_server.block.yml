id: doa_ntk_map_server
label: Map Server
category: '[DoA NTK]/3 Logs, maps and recordings'
flags: [python]

parameters:
-   id: station
    label: Station File
    dtype: file_open
    default: ''
    hide: ${ 'none' if station else 'part' }
-   id: address
    label: Address
    dtype: string
    default: 127.0.0.1:8081

inputs:
-   id: bearings
    domain: message

asserts:
- ${ len(address) > 0 }

templates:
# generated templates
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Placed(self, doa_ntk.blocks.MapServer, {
            'station': ${station}, 'address': ${address}})
    callbacks:
    - |-
        self.${id}.follow({
            'station': ${station}, 'address': ${address}})
# end

documentation: |-
    Serves trusted bearings as DOA_value.html and doa.xml, for the Kraken app and DF-Aggregator.

    Input:
      bearings: from one estimator or several. Their calibration must record which way its angles turn.

    Station File: needs latitude and longitude; heading, unless the calibration has one; and for a line array, faces. Empty is the Coherent Source's.
    Address: 0.0.0.0:8081 lets other machines read it, with no password.

file_format: 1
