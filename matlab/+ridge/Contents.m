% Ridgeline: array operations at the limit of the CPU or the NVIDIA GPU.
%
%   ridge.conv2     - Two-dimensional convolution.
%   ridge.imfilter  - Filter each plane of an image.
%   ridge.gaussian  - Gaussian filter along any dimensions.
%   ridge.window    - Median, minimum or other aggregate under a sliding window.
%   ridge.ssim      - Structural similarity of two images.
%   ridge.ssimgrad  - Structural similarity and its gradient.
%   ridge.ssimmap   - Map of structural similarity under a given window.
%   ridge.volume    - Volume and mass properties of a mesh.
%   ridge.matvec    - Matrix times vector, exact for integers.
%   ridge.solve     - Solve a full or sparse linear system iteratively.
%   ridge.evaluate  - An element-wise expression in one pass.
%   ridge.configure - Choose the device and the threads.
%   ridge.report    - Where the latest operation ran, and why.
