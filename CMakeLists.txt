# Installs the package, the block definitions and doa-ntk beside GNU Radio. There is nothing to compile.
#
#   cmake -B build && cmake --build build && sudo cmake --install build
cmake_minimum_required(VERSION 3.16)
project(gr-doa_ntk NONE)

if(NOT Python3_EXECUTABLE)
  # Choose the Python that GNU Radio was built for, which need not be the first on the PATH.
  find_program(GR_CONFIG gnuradio-config-info)
  get_filename_component(GR_BIN "${GR_CONFIG}" DIRECTORY)
  find_program(Python3_EXECUTABLE python3 HINTS "${GR_BIN}")
endif()
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

function(ask_python answer code)
  execute_process(COMMAND "${Python3_EXECUTABLE}" -c "${code}" ${ARGN}
                  OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${answer} "${output}" PARENT_SCOPE)
endfunction()

ask_python(GR_PREFIX "from gnuradio import gr; print(gr.prefix() if gr.api_version() == '10' else '')")
if(NOT GR_PREFIX)
  message(FATAL_ERROR "${Python3_EXECUTABLE} cannot import GNU Radio 3.10. Name one that can with -DPython3_EXECUTABLE=...")
endif()
if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT AND NOT GR_PREFIX STREQUAL "/usr")
  set(CMAKE_INSTALL_PREFIX "${GR_PREFIX}" CACHE PATH "Install prefix" FORCE)
endif()

ask_python(MISSING [[
import importlib.util, re, sys, tomllib
wanted = tomllib.load(open(sys.argv[1], "rb"))["project"]["dependencies"]
names = (re.match(r"[\w-]+", line)[0] for line in wanted)
print(*(name for name in names if not importlib.util.find_spec(name.removeprefix("python-"))))
]] "${PROJECT_SOURCE_DIR}/pyproject.toml")
if(MISSING)
  message(WARNING "gr-doa_ntk also needs: ${Python3_EXECUTABLE} -m pip install ${MISSING}")
endif()

# The package goes where this Python already looks under the prefix, or else in the usual place.
ask_python(FOUND_PYTHON_DIR [[
import os, site, sys
inside = [os.path.relpath(folder, sys.argv[1]) for folder in (*site.getsitepackages(), site.getusersitepackages())]
print(next((folder for folder in inside if folder.startswith("lib")), "lib/python%d.%d/site-packages" % sys.version_info[:2]))
]] "${CMAKE_INSTALL_PREFIX}")
if(NOT GR_PYTHON_DIR)
  set(GR_PYTHON_DIR "${FOUND_PYTHON_DIR}")
endif()

install(DIRECTORY python/doa_ntk DESTINATION "${GR_PYTHON_DIR}" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY grc examples calibration_tools DESTINATION "${GR_PYTHON_DIR}/doa_ntk/share" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY grc/ DESTINATION share/gnuradio/grc/blocks)
install(FILES packaging/doa_ntk_user_blocks.pth DESTINATION "${GR_PYTHON_DIR}")
configure_file(packaging/doa-ntk.in doa-ntk @ONLY)
install(PROGRAMS "${PROJECT_BINARY_DIR}/doa-ntk" DESTINATION bin)
