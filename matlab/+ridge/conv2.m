function C = conv2(varargin)
%RIDGE.CONV2 Two-dimensional convolution.
%   C = ridge.conv2(A, B) convolves the matrices A and B.
%   C = ridge.conv2(u, v, A) convolves A's columns with the vector u, and its rows with v.
%   C = ridge.conv2(..., SHAPE) gives a part of the result:
%     'full'   all of it (the default)
%     'same'   the middle, of the size of A
%     'valid'  the part that needs no zeros beyond A's edges
%
%   C is single if any argument is, and otherwise double. The kernel must be finite.
%
%   Example:
%     edges = ridge.conv2(magic(5), [1 0 -1], 'same');
%
%   See also RIDGE.IMFILTER, RIDGE.CONFIGURE.
shape = 'full';
if nargin > 2 && ischar(ridge.internal.as_char(varargin{end}))
    shape = ridge.internal.match_word('the shape', varargin{end}, {'full', 'same', 'valid'});
    varargin(end) = [];
end
if numel(varargin) == 2
    [A, B] = varargin{:};
    B = ridge.internal.as_array('B', B, 2);
elseif numel(varargin) == 3
    [u, v, A] = varargin{:};
    B = as_column('u', u) * as_column('v', v).';
else
    error('ridge:argument', 'the usage is ridge.conv2(A, B, SHAPE) or ridge.conv2(u, v, A, SHAPE)');
end
A = ridge.internal.as_array('A', A, 2);
A = ridge.internal.widen_image('A', A);
B = ridge.internal.widen_image('B', B);
type = ridge.internal.float_class(varargin{:});

switch shape
    case 'full'
        extent = max([size(A) + size(B) - 1; size(A); size(B)]);
        if numel(B) > numel(A)  % The smaller makes the better kernel.
            [A, B] = deal(B, A);
        end
    case 'same'
        extent = size(A);
    case 'valid'
        extent = max(size(A) - max(size(B) - 1, 0), 0);
end
if isempty(A) || isempty(B) || ~all(extent)
    C = zeros(extent, type);
else
    options = struct('Flip', true, 'Shape', shape, 'Type', type, 'Dimensions', [1 2]);
    C = ridge.internal.ridgeline('conv', options, A, B);
end
end

function column = as_column(name, vector)
vector = ridge.internal.as_array(name, vector, 2);
if min(size(vector)) > 1
    error('ridge:argument', '%s has the size %s; it must be a vector', name, mat2str(size(vector)));
end
column = double(ridge.internal.widen_image(name, vector(:)));
end
