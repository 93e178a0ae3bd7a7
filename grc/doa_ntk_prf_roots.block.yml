id: doa_ntk_prf_roots
label: PRF Roots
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
-   id: sources
    label: Sources (0 = count)
    dtype: int
    default: '0'
-   id: snapshots
    label: Snapshots if Untagged
    dtype: int
    default: '1000'
    hide: part

inputs:
-   label: cov
    domain: stream
    dtype: complex
    vlen: ${ channels * channels }

outputs:
-   label: roots
    domain: stream
    dtype: complex
    vlen: ${ channels * (channels + 4) - 3 }

asserts:
- ${ len(calibration) > 0 }
- ${ 2 <= channels <= 32 }
- ${ 0 <= sources < channels }
- ${ snapshots >= 1 }

templates:
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.PrfRoots(
            calibration=${calibration}, sources=${sources}, channels=${channels}, snapshots=${snapshots})

documentation: |-
    The first half of NTK-PRF: equalises the channels, counts the sources and finds the roots of the noise subspace's polynomial. It needs a line of evenly spaced elements.

    Input:
      cov: from Covariance.

    Output:
      roots: for the NTK Regression Sink. Each item holds the covariance, the roots, the count, the status and the fit that they came from.

    Calibration: the same file as the NTK Regression Sink's.
    Sources: how many bearings to find, or 0 to count them in each frame.

file_format: 1
