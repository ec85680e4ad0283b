function B = gaussian(A, sigma, varargin)
%RIDGE.GAUSSIAN Gaussian filter along any dimensions.
%   B = ridge.gaussian(A, SIGMA) smooths every plane of A. SIGMA is one standard deviation, or one
%   for each dimension; three or four filter as many. B has the class of A, as for RIDGE.IMFILTER.
%
%   B = ridge.gaussian(A, SIGMA, NAME, VALUE, ...) takes these options:
%     'Truncate'    How many standard deviations the kernel reaches to each side. Default: 4.
%     'Dimensions', 'ChannelAxis', 'DataFormat', 'Border', 'Fill'    As for RIDGE.WINDOW.
%
%   Example:
%     smooth = ridge.gaussian(rand(8, 8, 6), [2 2 0.8]);
%
%   See also RIDGE.IMFILTER, RIDGE.WINDOW.
if nargin < 2 || isempty(sigma)
    error('ridge:argument', 'the usage is ridge.gaussian(A, SIGMA, NAME, VALUE, ...)');
end
A = ridge.internal.as_array('A', A, Inf);
sigma = double(ridge.internal.as_array('SIGMA', sigma, 2));
options = ridge.internal.read_sliding(varargin, {'Truncate'});
options.Dimensions = ridge.internal.sliding_dimensions(A, numel(sigma), options);
options.Sigma = ridge.internal.per_dimension(sigma, options);
wide = ridge.internal.widen_image('A', A);
options.Type = strrep(class(wide), 'logical', 'uint8');
B = feval(class(A), ridge.internal.ridgeline('gaussian', options, wide));
end
