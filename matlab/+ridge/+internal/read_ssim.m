function [A, ref, options] = read_ssim(A, ref, pairs, more_names)
% The images and the options of ridge.ssim, as the MEX file takes them. The options also have the
% results' Class, and EachChannel if there is to be a score for each.
[A, ref] = ridge.internal.as_images('A', A, 'ref', ref, 5);
options = ridge.internal.read_options(pairs, ...
    [{'DataFormat', 'DynamicRange', 'Radius', 'Exponents', 'RegularizationConstants', ...
      'ChannelAxis', 'Like', 'Window', 'Border', 'Covariance', 'Stride', 'Precision', ...
      'NumScales', 'ScaleWeights'}, more_names]);
options = read_formula(options);
ridge.internal.refuse_reflect(options.Border);
options.Class = ridge.internal.float_class(A);
if isempty(options.NumScales) && ~isempty(options.ScaleWeights)
    options.NumScales = numel(options.ScaleWeights);
end
if isempty(options.DynamicRange)
    options.DynamicRange = default_range(A, ref, options);
end
if isempty(options.Like)
    options.Like = 'matlab';
end
if isempty(options.Precision)
    options.Precision = options.Class;
end
options.EachChannel = ~isempty(options.DataFormat) || ~isempty(options.ChannelAxis);
if ndims(A) > 3 && ~options.EachChannel
    if ndims(A) > 4 || ~strcmpi(options.Like, 'torchmetrics') || size(A, 4) <= 4
        error('ridge:argument', ['A has %d dimensions, so it needs a ChannelAxis or a ' ...
              'DataFormat, such as ''SSCB'''], ndims(A));
    end
    options.DataFormat = 'BCSS';
end
options.Volume = ischar(options.DataFormat) && sum(upper(options.DataFormat) == 'S') == 3;
options.Axes = ridge.internal.image_dimensions('A', A, options);
if ndims(A) == 3 && ~options.EachChannel && strcmpi(options.Like, 'matlab')
    warning('ridge:planes', ['the score is the mean over the planes, where MATLAB''s ssim ' ...
            'would take a volume; pass ''DataFormat'', ''SSS'' for that, or ''SSC'' for a ' ...
            'score for each plane']);
end
A = ridge.internal.widen_image('A', A);
ref = ridge.internal.widen_image('ref', ref);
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
