<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="image/x-whole-slide">
    <comment>Whole-slide image</comment>
    <sub-class-of type="image/tiff"/>
    <icon name="mil-viewer"/>
    $globs
  </mime-type>
</mime-info>
