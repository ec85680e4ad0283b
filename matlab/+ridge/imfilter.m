function B = imfilter(A, h, varargin)
%RIDGE.IMFILTER Filter each plane of an image.
%   B = ridge.imfilter(A, h) correlates every plane of A with the matrix h, whose centre is
%   floor((size(h) + 1) / 2). B has the class of A: integers are rounded, and saturate. An h of
%   three or four dimensions slides along as many of A.
%   B = ridge.imfilter(A, h, OPTION, ...) takes these in any order:
%     a number      the value beyond the edges (the default is 0)
%     'replicate'   a a | a b c
%     'symmetric'   b a | a b c
%     'mirror'      c b | a b c
%     'circular'    b c | a b c
%     'same'        B has the size of A (the default)
%     'full'        B reaches wherever h touches A
%     'corr'        correlate (the default)
%     'conv'        convolve
%     'ChannelAxis', N or 'DataFormat', LETTERS
%                   where the planes lie, as for RIDGE.SSIM. The default is A(:, :, k), but three
%                   or four dimensions of which the last is longer than 4 need one of these.
%
%   h must be finite. Arithmetic is single for single, 16-bit, uint8 and logical images, so a
%   result that is almost halfway between two integers may round the other way than in double.
%   64-bit integers compute in double, and raise ridge:data where that would lose digits.
%
%   Example:
%     soft = ridge.imfilter(uint8(magic(8)), ones(3) / 9, 'replicate');
%
%   See also RIDGE.CONV2, RIDGE.CONFIGURE.
if nargin < 2
    error('ridge:argument', 'the usage is ridge.imfilter(A, h, OPTION, ...)');
end
A = ridge.internal.as_array('A', A, Inf);
h = ridge.internal.as_array('h', h, 4);
options = read_words(varargin, class(A));
if ~options.Flip
    options.Anchor = floor((size(h) - 1) / 2);
end
options.Dimensions = ridge.internal.sliding_dimensions(A, ndims(h), options);

extent = size(A);
extent(end + 1:4) = 1;
if strcmp(options.Shape, 'full')
    extent(options.Dimensions) = max(extent(options.Dimensions) + size(h) - 1, 0);
end
if isempty(A) || isempty(h)
    B = zeros(extent);
else
    planes = reshape(A, size(A, 1), size(A, 2), size(A, 3), size(A, 4), []);
    planes = ridge.internal.widen_image('A', planes);
    options.Type = strrep(class(planes), 'logical', 'uint8');
    B = reshape(ridge.internal.ridgeline('conv', options, planes, h), extent);
end
if (isa(A, 'int64') || isa(A, 'uint64')) && any(abs(B(:)) >= flintmax)
    error('ridge:data', ['a result reaches 2^53, where sums in double lose an integer''s last ' ...
          'digits; to accept the rounding, pass double(A)']);
end
B = feval(class(A), B);
end

function options = read_words(words, image_class)
options = struct('Shape', 'same', 'Flip', false, 'Border', 'zero', 'Fill', 0, ...
                 'ChannelAxis', [], 'DataFormat', []);
while ~isempty(words)
    word = ridge.internal.as_char(words{1});
    words(1) = [];
    if (isnumeric(word) || islogical(word)) && isscalar(word)
        word = ridge.internal.as_array('the value beyond the edges', word, 2);
        options.Border = 'constant';
        options.Fill = double(feval(image_class, word));
        continue
    end
    ridge.internal.refuse_reflect(word);
    word = ridge.internal.match_word('an option that is not one number', word, ...
        {'replicate', 'symmetric', 'mirror', 'circular', 'same', 'full', 'corr', 'conv', ...
         'ChannelAxis', 'DataFormat'});
    switch word
        case {'ChannelAxis', 'DataFormat'}
            if isempty(words)
                error('ridge:argument', '%s needs a value after it', word);
            end
            options.(word) = ridge.internal.as_char(words{1});
            words(1) = [];
        case {'same', 'full'}
            options.Shape = word;
        case {'corr', 'conv'}
            options.Flip = strcmp(word, 'conv');
        otherwise
            options.Border = strrep(word, 'circular', 'wrap');
            options.Fill = 0;
    end
end
end
