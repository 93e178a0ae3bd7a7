# The conda-forge half of the environment; ./run adds the project itself with pip.
name: doa-ntk
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - gnuradio-core=3.10.11
  - gnuradio-grc=3.10.11
  - gnuradio-qtgui=3.10.11
  - gnuradio-uhd=3.10.11
  - gnuradio-zeromq=3.10.11
  - numba>=0.59,<0.69
  - scipy
  - pyqtgraph
  - pylibiio=0.26
  - soapysdr=0.8
  - uhd
  - pip
