function map = ssimmap(test, reference, window, varargin)
%RIDGE.SSIMMAP Map of structural similarity under a given window.
%   map = ridge.ssimmap(test, reference, window) compares two arrays of doubles from 0 to 1, of
%   the size rows x columns x channels. The map has that size too. Pixels beyond the edges are 0,
%   and the constants are C1 = 0.01 and C2 = 0.03.
%
%   The window is a matrix of weights. It is neither normalised nor flipped, and its centre is
%   floor(size(window) / 2) + 1.
%
%   map = ridge.ssimmap(..., 'ChannelAxis', N) has the channels in dimension N. More than 4 channels
%   in the third need this too. 'DataFormat' is as for RIDGE.SSIM.
%
%   Example:
%     reference = rand(32, 48, 3);
%     map = ridge.ssimmap(0.9 * reference, reference, ones(5) / 25);
%
%   See also RIDGE.SSIM.
if nargin < 3
    error('ridge:argument', 'the usage is ridge.ssimmap(test, reference, window)');
end
[test, reference] = ridge.internal.as_images('test', test, 'reference', reference, 3);
window = ridge.internal.as_array('window', window, 2);
if ~isa(test, 'double')
    error('ridge:argument', 'test is %s; it must be double, from 0 to 1', class(test));
elseif isempty(window)
    error('ridge:argument', 'window is empty');
end
options = struct('Window', window, 'Border', 'zero', 'C1', 0.01, 'C2', 0.03);
given = ridge.internal.read_options(varargin, {'ChannelAxis', 'DataFormat'});
options.Axes = ridge.internal.image_dimensions('test', test, given);
[~, ~, map] = ridge.internal.ridgeline('ssim', options, test, reference);
end
