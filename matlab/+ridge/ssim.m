function [score, map] = ssim(A, ref, varargin)
%RIDGE.SSIM Structural similarity of two images.
%   [score, map] = ridge.ssim(A, ref) compares two images of one size and class. The map holds the
%   value around each pixel, and the score is its mean. Both are single for single images, and
%   otherwise double.
%
%   [score, map] = ridge.ssim(A, ref, NAME, VALUE, ...) takes the options of MATLAB's ssim:
%     'DataFormat'    A letter for each dimension: two S (space) or for a volume three, and at most
%                     one C (channels) and one B (batch). There is then a score for each channel of
%                     each image.
%     'DynamicRange'  L. The default is the range of a class of 8 or 16 bits, and 1 for floats and
%                     logicals. Wider integers need it. So do 16-bit images with no magnitude above
%                     4095, unless 'Like' is given.
%     'Radius'        The Gaussian window's standard deviation. The default is 1.5.
%     'RegularizationConstants'  [C1 C2 C2/2], all positive. C1 = (0.01 L)^2 and C2 = (0.03 L)^2.
%     'Exponents'     Only [1 1 1].
%   and those of the ridge command:
%     'ChannelAxis'   Short for a DataFormat: 1, 2 and 3 are 'CSS', 'SCS' and 'SSC'. With four
%                     dimensions, 2 is 'BCSS' and 3 is 'SSCB'. Four dimensions need one of the two
%                     options, as do three of which the last is longer than 4.
%     'Like'          Whose defaults: 'matlab' (the default), 'wang', 'skimage', 'torchmetrics'
%                     or 'ffmpeg'. 'torchmetrics' takes four dimensions as 'BCSS' by itself.
%     'Window'        A matrix that is used as given, or a name such as 'box:7'. A volume's is
%                     square, or has three dimensions.
%     'Border'        'replicate', 'symmetric', 'mirror', 'wrap', 'zero' or 'valid'.
%     'Covariance'    'population' or 'sample'.
%     'Stride'        From one window to the next.
%     'Precision'     The least: 'double', or 'single', which is faster. The default is as the map.
%   and for multi-scale SSIM, which has no map:
%     'NumScales'     Usually 5. The default is 1, or the number of ScaleWeights.
%     'ScaleWeights'  The scales' exponents, finest first. The default is Wang's.
%
%   MATLAB's ssim takes a 3-D array without a DataFormat as a volume, under a 3-D window. This
%   function does that for 'SSS'. Otherwise it gives the mean of the planes' scores, with the
%   warning ridge:planes.
%
%   Example:
%     ref = rand(64, 64, 3);
%     scores = ridge.ssim(0.9 * ref, ref, 'DataFormat', 'SSC');
%
%   See also RIDGE.SSIMGRAD, RIDGE.SSIMMAP, RIDGE.CONFIGURE.
if nargin < 2
    error('ridge:argument', 'the usage is ridge.ssim(A, ref, NAME, VALUE, ...)');
end
[A, ref, options] = ridge.internal.read_ssim(A, ref, varargin, {});
if nargout > 1
    [score, scores, map] = ridge.internal.ridgeline('ssim', options, A, ref);
else
    [score, scores] = ridge.internal.ridgeline('ssim', options, A, ref);
end
if options.EachChannel
    score = ridge.internal.arrange_scores(scores, options.Axes);
end
score = feval(options.Class, score);
end
