id: doa_ntk_prf_roots
label: PRF Roots
category: '[DoA NTK]/4 The paper''s chain'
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
-   id: sources
    label: Sources (0 = count)
    dtype: int
    default: '0'
    hide: ${ 'none' if sources else 'part' }
-   id: snapshots
    label: Snapshots if Untagged
    dtype: int
    default: '1000'
    hide: part

inputs:
-   label: cov
    domain: stream
    dtype: ${ 'complex' if channels else '' }
    vlen: ${ channels * channels or 1 }

outputs:
-   label: roots
    domain: stream
    dtype: ${ 'complex' if channels else '' }
    vlen: ${ channels * (channels + 4) - 3 if channels else 1 }

asserts:
- ${ channels == 0 or 2 <= channels <= 32 }
- ${ 0 <= sources < (channels or 32) }
- ${ snapshots >= 1 }

templates:
# generated templates
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Placed(self, doa_ntk.blocks.PrfRoots, {
            'calibration': ${calibration}, 'channels': ${channels}, 'sources': ${sources},
            'snapshots': ${snapshots}})
    callbacks:
    - |-
        self.${id}.follow({
            'calibration': ${calibration}, 'channels': ${channels}, 'sources': ${sources},
            'snapshots': ${snapshots}})
# end

documentation: |-
    The first half of NTK-PRF: equalises the channels, counts the sources and finds the roots of the noise subspace's polynomial. It needs a line of evenly spaced elements.

    Input:
      cov: from Covariance.

    Output:
      roots: for the NTK Regression Sink. Each item holds the covariance, the roots, the count, the status and the fit that they came from.

    Calibration: from the calibration flowgraph. Empty is the station file's.
    Channels: 0 is the calibration's count.
    Sources: how many bearings to find, or 0 to count them in each frame.

file_format: 1
