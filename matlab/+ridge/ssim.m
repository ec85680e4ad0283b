function [score, map] = ssim(A, ref, varargin)
%RIDGE.SSIM Structural similarity of two images.
%   [score, map] = ridge.ssim(A, ref) compares two images of one size and class. The map holds the
%   value around each pixel, and the score is its mean. Both are single for single images, and
%   otherwise double.
%
%   [score, map] = ridge.ssim(A, ref, NAME, VALUE, ...) takes the options of MATLAB's ssim:
%     'DataFormat'    A letter for each dimension: two S (space), and at most one C (channels) and
%                     one B (batch). There is then a score for each channel of each image.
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
%     'Window'        A matrix that is used as given, or a name such as 'box:7'.
%     'Border'        'replicate', 'symmetric', 'mirror', 'wrap', 'zero' or 'valid'.
%     'Covariance'    'population' or 'sample'.
%     'Stride'        From one window to the next.
%     'Precision'     The least: 'double', or 'single', which is faster. The default is as the map.
%
%   MATLAB's ssim takes a 3-D array without a DataFormat as a volume, under a 3-D window. This
%   function gives the mean of its planes' scores instead, with the warning ridge:planes.
%
%   Example:
%     ref = rand(64, 64, 3);
%     scores = ridge.ssim(0.9 * ref, ref, 'DataFormat', 'SSC');
%
%   See also RIDGE.SSIMMAP, RIDGE.CONFIGURE.
if nargin < 2
    error('ridge:argument', 'the usage is ridge.ssim(A, ref, NAME, VALUE, ...)');
end
[A, ref] = ridge.internal.as_images('A', A, 'ref', ref, 4);
options = ridge.internal.read_options(varargin, ...
    {'DataFormat', 'DynamicRange', 'Radius', 'Exponents', 'RegularizationConstants', ...
     'ChannelAxis', 'Like', 'Window', 'Border', 'Covariance', 'Stride', 'Precision'});
options = read_formula(options);
ridge.internal.refuse_reflect(options.Border);
type = ridge.internal.float_class(A);
if isempty(options.DynamicRange)
    options.DynamicRange = default_range(A, ref, options);
end
if isempty(options.Like)
    options.Like = 'matlab';
end
if isempty(options.Precision)
    options.Precision = type;
end
has_format = ~isempty(options.DataFormat) || ~isempty(options.ChannelAxis);
if ndims(A) > 3 && ~has_format
    if ~strcmpi(options.Like, 'torchmetrics') || size(A, 4) <= 4
        error('ridge:argument', ['A has 4 dimensions, so it needs a ChannelAxis or a ' ...
              'DataFormat, such as ''SSCB''']);
    end
    options.DataFormat = 'BCSS';
end
options.Axes = ridge.internal.image_dimensions('A', A, options);
A = ridge.internal.widen_image('A', A);
ref = ridge.internal.widen_image('ref', ref);

if nargout > 1
    [score, scores, map] = ridge.internal.ridgeline('ssim', options, A, ref);
else
    [score, scores] = ridge.internal.ridgeline('ssim', options, A, ref);
end
if has_format
    score = ipermute(reshape(scores.', size(scores, 2), 1, 1, []), options.Axes);
elseif ndims(A) == 3 && strcmpi(options.Like, 'matlab')
    warning('ridge:planes', ['the score is the mean over the planes, where MATLAB''s ssim ' ...
            'would take a volume; pass ''DataFormat'', ''SSC'' for a score for each plane']);
end
score = feval(type, score);
end

function options = read_formula(options)
if ~isempty(options.Exponents) && ~isequal(options.Exponents(:), [1; 1; 1])
    error('ridge:argument', 'Exponents must be [1 1 1]; no others are supported');
end
C = options.RegularizationConstants;
if ~isempty(C)
    if ~isnumeric(C) || numel(C) ~= 3 || ~(abs(2 * C(3) - C(2)) <= 1e-6 * abs(C(2)))
        error('ridge:argument', ...
              'RegularizationConstants must be [C1 C2 C2/2]; no other C3 is supported');
    end
    options.C1 = C(1);
    options.C2 = C(2);
end
sigma = options.Radius;
if ~isempty(sigma)
    if ~isempty(options.Window)
        error('ridge:argument', 'Radius and Window both give the window; drop one');
    elseif ~(isnumeric(sigma) && isscalar(sigma) && sigma > 0 && sigma <= 170)
        error('ridge:argument', 'Radius must be one number, above 0 and at most 170');
    end
    options.Window = sprintf('gaussian:%d:%.17g', 2 * ceil(3 * sigma) + 1, sigma);
end
end

% The library knows the ranges of its own integer types, and none of those that are widened.
function range = default_range(A, ref, options)
range = [];
if isfloat(A) || islogical(A)
    range = 1;
elseif isa(A, 'int8')
    range = 255;
elseif ~isempty(options.RegularizationConstants)
    return
elseif any(strcmp(class(A), {'int32', 'uint32', 'int64', 'uint64'}))
    error('ridge:argument', 'A is %s, so it needs a DynamicRange, such as 255', class(A));
elseif ~isa(A, 'uint8') && isempty(options.Like) && fits_12_bits(A(:, ceil(end / 2))) ...
       && fits_12_bits(A) && fits_12_bits(ref)
    error('ridge:argument', ['the images are %s, but no sample is above 4095; pass ' ...
          '''DynamicRange'', such as 4095 for 12 bits or 65535 for 16'], class(A));
end
end

function does_fit = fits_12_bits(A)
does_fit = max(A(:)) <= 4095 && min(A(:)) >= -4095;
end
