"""From a calibration's measurements to a model of the array and its receivers."""
